package main

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/option"
)

const introduction = `# Reference

<!-- Generated from the help texts and the fields' doc tags by: go generate ./packaging/manuals -->

This page lists every [command](#commands), the [options](#options) that commands share, the fields of
[transfer files](#transfer-files), and the operations of the [REST API](#rest-api). ` + "`sluice COMMAND --help`" + ` prints
the same for one command. If you are new to sluice, start with the [README](../README.md) and [Concepts](concepts.md).
`

// reference returns the text of docs/reference.md.
func reference() ([]byte, error) {
	p, root := new(page), cli.Root()
	commands := runnable(root)
	p.WriteString(introduction)
	p.commands(root, commands)
	p.options(commands)
	err := errors.Join(p.transferFiles(), p.api())
	return p.Bytes(), err
}

// runnable returns the commands below cmd that do something, in the order of the help text.
func runnable(cmd *cobra.Command) (all []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if sub.HasSubCommands() {
			all = append(all, runnable(sub)...)
		} else if !sub.Hidden {
			all = append(all, sub)
		}
	}
	return all
}

func nameOf(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "sluice ") }

func flagsOf(set *pflag.FlagSet, group string) (all []*pflag.Flag) {
	set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && cli.FlagGroup(flag) == group {
			all = append(all, flag)
		}
	})
	return all
}

func (p *page) commands(root *cobra.Command, commands []*cobra.Command) {
	p.paragraph("## Commands")
	var rows [][]string
	for _, cmd := range commands {
		rows = append(rows, []string{link(code(nameOf(cmd)), cmd.CommandPath()), prose(cmd.Short)})
	}
	p.table([]string{"Command", "What it does"}, rows)
	p.paragraph("Every command takes these flags. `sluice completion --help` says how to set up shell completion.")
	p.flags(root.PersistentFlags())
	for _, cmd := range commands {
		p.paragraph("### " + cmd.CommandPath())
		p.paragraph(code(cmd.UseLine()))
		if cmd.Long == "" {
			p.paragraph(prose(cmd.Short) + ".")
		} else {
			p.paragraph(prose(cmd.Long))
		}
		if cmd.Example != "" {
			p.paragraph("```sh" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n") + "\n```")
		}
		p.flags(cmd.Flags())
		var groups []string
		for _, group := range cli.FlagGroups() {
			if len(flagsOf(cmd.Flags(), group)) > 0 {
				groups = append(groups, link(group, group))
			}
		}
		if len(groups) > 0 {
			p.paragraph("It shares options with other commands: " + strings.Join(groups, ", ") + ".")
		}
	}
}

// flags lists the flags that are in no group.
func (p *page) flags(set *pflag.FlagSet) {
	var rows [][]string
	for _, flag := range flagsOf(set, "") {
		rows = append(rows, []string{spelling(flag), meaning(flag)})
	}
	p.table([]string{"Flag", "Meaning"}, rows)
}

// options lists each flag that is in a group once, or once for each meaning that it has.
func (p *page) options(commands []*cobra.Command) {
	p.paragraph("## Options")
	p.paragraph("An option with a field can also be set in a [transfer file](#transfer-files), in the API and in the web app.")
	for _, group := range cli.FlagGroups() {
		var rows [][]string
		for _, cmd := range widestFirst(commands, group) {
			for _, flag := range flagsOf(cmd.Flags(), group) {
				row := []string{spelling(flag), fieldOf(flag), meaning(flag), nameOf(cmd)}
				at := slices.IndexFunc(rows, func(other []string) bool { return slices.Equal(other[:3], row[:3]) })
				if at < 0 {
					rows = append(rows, row)
				} else {
					rows[at][3] += ", " + nameOf(cmd)
				}
			}
		}
		p.paragraph("### " + group)
		p.table([]string{"Flag", "Field", "Meaning", "Commands"}, rows)
	}
}

// widestFirst lets the command with the most flags of a group set their order.
func widestFirst(commands []*cobra.Command, group string) []*cobra.Command {
	return slices.SortedStableFunc(slices.Values(commands), func(a, b *cobra.Command) int {
		return len(flagsOf(b.Flags(), group)) - len(flagsOf(a.Flags(), group))
	})
}

func spelling(flag *pflag.Flag) string {
	text := "--" + flag.Name
	if flag.Shorthand != "" {
		text = "-" + flag.Shorthand + ", " + text
	}
	if flag.NoOptDefVal != "" {
		return code(text)
	}
	switch value, _ := pflag.UnquoteUsage(flag); value {
	case "int":
		return code(text + " N")
	case "string", "strings", "stringArray", "value":
		return code(text + " VALUE")
	default:
		return code(text + " " + strings.ToUpper(value))
	}
}

func meaning(flag *pflag.Flag) string {
	_, usage := pflag.UnquoteUsage(flag)
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return prose(usage)
}

func fieldOf(flag *pflag.Flag) string {
	name := cli.FlagField(flag)
	named := func(o option.Option) bool { return o.Name == name }
	switch {
	case name == "":
		return ""
	case flag.Name == "no-"+option.Words(name, "-"):
		return code(name + ": false")
	case slices.ContainsFunc(option.All(new(engine.Entity)), named):
		return code(name)
	case slices.ContainsFunc(option.All(new(engine.Schedule)), named):
		return code("schedule." + name)
	default:
		return code("datastore.credentials." + name)
	}
}

func (p *page) transferFiles() error {
	p.paragraph("## Transfer files")
	p.paragraph("[Transfers](transfers.md) explains these files. Besides the fields below, an entry takes `table`, `entityType` (always\n" +
		"`files`) and the field of every [option](#options), and `datastore` takes those under [How files are read](#how-files-are-read).")
	rows, err := fieldRows("", reflect.TypeFor[engine.File]())
	for _, o := range option.All(new(engine.Entity)) {
		if o.Flag == "" {
			rows = append(rows, []string{code("transferEntity[]." + o.Name), prose(o.Doc)})
		}
	}
	layout, errLayout := fieldRows("transferEntity[].layout[].", reflect.TypeFor[format.Field]())
	p.table([]string{"Field", "Meaning"}, append(rows, layout...))
	return errors.Join(err, errLayout)
}

// fieldRows describes the fields of a struct and of the structs in it. Each must have a doc tag.
func fieldRows(prefix string, of reflect.Type) (rows [][]string, err error) {
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() || field.Type == reflect.TypeFor[engine.Reading]() {
			continue
		}
		inner := prefix
		if !field.Anonymous {
			if field.Tag.Get("doc") == "" {
				return nil, fmt.Errorf("the field %s%s has no doc tag", prefix, name)
			}
			rows = append(rows, []string{code(prefix + name), prose(field.Tag.Get("doc"))})
			inner += name + "."
		}
		if field.Type.Kind() == reflect.Struct {
			more, err := fieldRows(inner, field.Type)
			if err != nil {
				return nil, err
			}
			rows = append(rows, more...)
		}
	}
	return rows, nil
}
