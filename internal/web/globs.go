package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/pattern"
)

const (
	selectAll = "**"
	// editorPrefix starts the names of the editor's fields.
	editorPrefix = "edit."
)

// A globEditor holds changes to one entry's selection until they are saved.
type globEditor struct {
	at int
	// selection is before the recipes. Its Globs are the rows, blank ones included.
	selection engine.Selection
	recipes   chosenRecipes

	// rowMistakes has an entry for each row. mistake is the first of them, or any other.
	rowMistakes []error
	mistake     error
}

// editorOf returns an entry's selection as it was last edited: with its recipes,
// unless it has been changed in some other way since.
func (w *wizard) editorOf(at int) *globEditor {
	e := &globEditor{at: at, selection: w.draft.TransferEntity[at].Selection, recipes: chosenRecipes{}}
	if r := w.recipesOf(e.selection); len(r.Answers) > 0 {
		e.selection, e.recipes = r.Before, maps.Clone(r.Answers)
	}
	return e
}

func openGlobEditor(w *wizard, at int) *globEditor {
	e := w.editorOf(at)
	// After a wildcard, ** would bring in every other file.
	if e.selection.Globs = slices.Clone(e.selection.Globs); len(e.selection.Globs) == 0 && !e.hasFamily() {
		e.selection.Globs = []string{selectAll}
	}
	e.check(w)
	return e
}

func readGlobEditor(r *request, w *wizard, at int) *globEditor {
	e := w.editorOf(at)
	saved := e.selection
	e.recipes = readRecipes(r.PostForm)
	e.mistake = inEditor(readOptions(r.PostForm, editorPrefix, saved, &e.selection))
	e.selection.Globs = nil
	for _, row := range r.PostForm["glob"] {
		if i := slices.IndexFunc(saved.Globs, func(glob string) bool { return sameAsShown(row, glob) }); i >= 0 {
			row = saved.Globs[i]
		}
		e.selection.Globs = append(e.selection.Globs, row)
	}
	e.check(w)
	return e
}

func (e *globEditor) hasFamily() bool { return e.selection.Alias != "" || e.selection.Wildcard != "" }

// written returns the selection without its blank rows.
func (e *globEditor) written() engine.Selection {
	s := e.selection
	s.Globs = slices.DeleteFunc(slices.Clone(s.Globs), func(glob string) bool { return strings.TrimSpace(glob) == "" })
	if len(s.Globs) == 0 && len(e.recipes) > 0 && !e.hasFamily() {
		s.Globs = []string{selectAll}
	}
	return s
}

// result returns the selection as it would be saved.
func (e *globEditor) result() (engine.Selection, error) {
	s, err := e.recipes.narrow(e.written())
	// A path may name one file only while it has no globs, and for a folder none means all.
	if slices.Equal(s.Globs, []string{selectAll}) && !e.hasFamily() && slices.ContainsFunc(s.PathNames, mayBeFile) {
		s.Globs = nil
	}
	return s, err
}

func mayBeFile(path string) bool { return path != rootPath && !strings.HasSuffix(path, "/") }

func (e *globEditor) check(w *wizard) {
	e.rowMistakes = make([]error, len(e.selection.Globs))
	for i, glob := range e.selection.Globs {
		if strings.TrimSpace(glob) == "" {
			continue
		}
		_, err := pattern.Compile(pattern.Options{Globs: []string{glob}})
		if syntax, ok := errors.AsType[*pattern.SyntaxError](err); ok {
			syntax.Index, e.rowMistakes[i] = i, syntax
		} else if strings.TrimSpace(glob) != glob || strings.HasPrefix(glob, "! ") {
			e.rowMistakes[i] = errors.New("this begins or ends with a space, which a name would have to match; remove it, or write [ ] if it is meant")
		}
	}
	result, err := e.result()
	e.mistake = cmp.Or(cmp.Or(e.rowMistakes...), e.mistake, err, inEditor(w.checkSelections(engine.Entity{Selection: result})))
	if e.mistake == nil && len(e.written().Globs) == 0 && !e.hasFamily() {
		e.mistake = errors.New("add at least one glob; ** selects every file")
	}
}

// inEditor gives a mistake in a selection the name of the editor's field.
func inEditor(err error) error {
	if mistake, ok := errors.AsType[*invalid.Field](err); ok && mistake.Path+"." != entryPrefix(0) {
		return &invalid.Field{Path: editorPrefix + strings.TrimPrefix(mistake.Path, entryPrefix(0)), Problem: mistake.Problem, Named: mistake.Named}
	}
	return err
}

func (w *wizard) actOnEditor(r *request, action string) {
	e := w.editor
	rows := &e.selection.Globs
	row, isRow := r.position("row", len(*rows))
	switch {
	case action == "cancel":
		w.closeEditor()
	case action == "save" && e.mistake == nil:
		result, _ := e.result() // its error would be the mistake
		if len(e.recipes)+len(w.recipesOf(result).Answers) > 0 {
			w.Recipes = append(w.Recipes, catalog.Recipes{Answers: e.recipes, Before: e.written(), After: result})
		}
		w.draft.TransferEntity[e.at].Selection = result
		w.closeEditor()
	case action == "add":
		*rows = append(*rows, "")
		w.focusGlob(len(*rows))
	case action == "delete" && isRow:
		*rows = slices.Delete(*rows, row, row+1)
		w.focusGlob(row)
	case (action == "up" || action == "down") && isRow:
		w.moveGlob(row, action)
	case action == "recipe":
		w.focus = e.recipes.toggle(r.FormValue("open"))
	default:
		return
	}
	e.mistake = nil
	e.check(w)
}

func (w *wizard) closeEditor() {
	w.focus, w.editor = fmt.Sprint("globs-", w.editor.at), nil
}

// focusGlob focuses a row or, where there is no such row, the nearest thing.
func (w *wizard) focusGlob(row int) {
	last := len(w.editor.selection.Globs) - 1
	w.focus = pick(last < 0, "add-glob", fmt.Sprint("glob-", min(row, last)))
}

// moveGlob moves a row up or down. The focus follows it, so that the same key moves it on.
func (w *wizard) moveGlob(row int, direction string) {
	rows := w.editor.selection.Globs
	to := min(max(row+pick(direction == "up", -1, 1), 0), len(rows)-1)
	rows[row], rows[to] = rows[to], rows[row]
	if w.focus = fmt.Sprint(direction, "-", to); to == 0 || to == len(rows)-1 { // that button is now off
		w.focusGlob(to)
	}
}

// liveParts are what changes as the user types.
func (e *globEditor) liveParts() string {
	parts := []string{"#editor-verdict", "#narrowed", "#editor-preview-loader"}
	for i := range e.selection.Globs {
		parts = append(parts, fmt.Sprint("#glob-problem-", i))
	}
	return strings.Join(parts, ",")
}
