package cli

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// tokenCommands works on the catalog directly, so it is the way back in after
// every token has been lost.
type tokenCommands struct {
	app            *app
	config         service.Config
	readOnly, json bool
}

func newTokenCommand(app *app) *cobra.Command {
	t := &tokenCommands{app: app}
	create := t.command(&cobra.Command{Use: "create NAME", Short: "Make a token, and print it this once", Args: needs("NAME")}, t.create)
	create.Flags().BoolVar(&t.readOnly, "read-only", false, "let it read and preview, but change nothing")
	list := t.command(&cobra.Command{Use: "list", Short: "List the tokens", Args: needs()}, t.list)
	for _, cmd := range []*cobra.Command{create, list} {
		cmd.Flags().BoolVar(&t.json, "json", false, "print one JSON object for each token")
	}
	revoke := t.command(&cobra.Command{Use: "revoke ID", Short: "Make a token stop working", Args: needs("ID")},
		func(ctx context.Context, s *service.Service, args []string) error { return s.RevokeToken(ctx, args[0]) })

	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Make, list and revoke the service's tokens",
		Example: `  sluice token create dashboard --read-only`,
		// Without these, cobra answers a mistyped action with the help and status 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(create, list, revoke)
	return cmd
}

func (t *tokenCommands) command(cmd *cobra.Command, run func(context.Context, *service.Service, []string) error) *cobra.Command {
	bindDatabase(cmd, &t.config)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := t.app.openService(cmd.Context(), t.config)
		if err != nil {
			return err
		}
		return errors.Join(run(cmd.Context(), s, args), s.Close())
	}
	return cmd
}

func (t *tokenCommands) create(ctx context.Context, s *service.Service, args []string) error {
	token, err := s.CreateToken(ctx, catalog.Token{Name: args[0], ReadOnly: t.readOnly})
	if err != nil {
		return err
	}
	if t.json {
		return jsonLines(t.app.stdout).Encode(token)
	}
	_, err = fmt.Fprintln(t.app.stdout, token.Secret)
	return err
}

func (t *tokenCommands) list(ctx context.Context, s *service.Service, _ []string) error {
	out := tabwriter.NewWriter(t.app.stdout, 0, 0, 2, ' ', 0)
	for paging := (catalog.Paging{}); ; {
		page, err := s.Tokens(ctx, paging)
		for _, token := range page.Items {
			access := "read-write"
			if token.ReadOnly {
				access = "read-only"
			}
			if t.json {
				err = errors.Join(err, jsonLines(out).Encode(token))
			} else {
				fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", token.ID, token.CreatedAt.Format(time.DateOnly), access, printable(token.Name))
			}
		}
		if paging.Cursor = page.Next; err != nil || page.Next == "" {
			return errors.Join(err, out.Flush())
		}
	}
}
