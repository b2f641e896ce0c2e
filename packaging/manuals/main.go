// Command manuals writes sluice's man pages and shell completions for the packages,
// or the manual's reference page.
//
//	go run ./packaging/manuals FOLDER
//	go generate ./packaging/manuals
package main

//go:generate go run . -reference ../../docs/reference.md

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
	var err error
	switch {
	case len(os.Args) == 2:
		err = writeManuals(os.Args[1])
	case len(os.Args) == 3 && os.Args[1] == "-reference":
		var page []byte
		if page, err = reference(); err == nil {
			err = os.WriteFile(os.Args[2], page, 0o644)
		}
	default:
		err = errors.New("usage: manuals FOLDER, or manuals -reference FILE")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func writeManuals(folder string) error {
	man, completions := filepath.Join(folder, "man"), filepath.Join(folder, "completions")
	root := cli.Root()
	root.DisableAutoGenTag = true
	escapeMarkdown(root)
	return errors.Join(
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "sluice", Manual: "sluice manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "sluice.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_sluice")),
		root.GenFishCompletionFile(filepath.Join(completions, "sluice.fish"), true),
	)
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
