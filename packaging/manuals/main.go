// Command manuals writes sluice's man pages and shell completions for the packages.
//
//	go run ./packaging/manuals FOLDER
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"example.com/sluice/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manuals FOLDER")
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := cli.Root()
	root.DisableAutoGenTag = true
	escapeMarkdown(root)
	err := errors.Join(
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "sluice", Manual: "sluice manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "sluice.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_sluice")),
		root.GenFishCompletionFile(filepath.Join(completions, "sluice.fish"), true),
	)
	if err != nil {
		log.Fatal(err)
	}
}

// escapeMarkdown protects globs in help text, which cobra reads as Markdown.
func escapeMarkdown(cmd *cobra.Command) {
	escape := strings.NewReplacer(`*`, `\*`, `_`, `\_`, `[`, `\[`, `<`, `\<`).Replace
	cmd.Long = escape(cmd.Long)
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escape(flag.Usage) })
	for _, sub := range cmd.Commands() {
		escapeMarkdown(sub)
	}
}
