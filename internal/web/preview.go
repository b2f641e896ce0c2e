package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
)

const (
	// A quick preview shows something at once. If it is partial, the page asks for the service's full budget.
	quickSeconds  = 0.2
	quickRequests = 8 // for each entry
	// previewedEntries is the most that the service previews at once.
	previewedEntries = 20
	previewSamples   = 40
	// onePage is the keys that a single listing request returns.
	onePage = 1000
)

type previewView struct {
	engine.Preview
	hints []string
	// deeper is the request for the full preview, which replaces this quick one.
	deeper templ.Attributes
}

func (a *app) showPreview(r *request, w *wizard) (templ.Component, error) {
	entities, into := w.draft.TransferEntity, "preview"
	from, to := 0, min(len(entities), previewedEntries)
	if w.editor != nil {
		selection, err := w.editor.result()
		if err != nil {
			return problem(err), nil
		}
		from, to, into = w.editor.at, w.editor.at+1, "editor-preview"
		entities[from].Selection = selection
	}
	if len(entities) == 0 {
		return noPreview(), nil
	}
	request := service.PreviewRequest{Samples: previewSamples}
	quick := r.FormValue("full") == ""
	if quick {
		request.Seconds, request.MaxRequests = quickSeconds, quickRequests*(to-from)
	}
	found, err := a.service.PreviewDraft(r.ctx, w.Share.ID, w.draft, from, to, request)
	if err != nil {
		return nil, err
	}
	v := previewView{Preview: found.Preview, hints: found.Advice}
	if quick && (v.Partial || v.NoLedger != "") {
		v.deeper = fetchInto(w.Share.ID, into, "/preview", "full", "1")
	} else if hint := costHint(v.Preview); hint != "" {
		v.hints = append(v.hints, hint)
	}
	if v.NoLedger != "" && v.deeper == nil {
		v.hints = append(v.hints, "Files that were delivered already count too, since the ledger could not be read: "+v.NoLedger)
	}
	if len(entities) > previewedEntries && w.editor == nil {
		v.hints = append(v.hints, fmt.Sprintf("This shows the first %d of %d paths.", previewedEntries, len(entities)))
	}
	return previewPanel(v), nil
}

// selected returns the selected files that the next run would deliver, or those that it would not.
func (v previewView) selected(pending bool) []engine.Sample {
	return slices.DeleteFunc(slices.Clone(v.Matches), func(file engine.Sample) bool { return (file.NotPending == "") != pending })
}

// leftInWords counts the selected files that the next run would not deliver.
func (v previewView) leftInWords() string {
	left := v.Selected - v.Pending
	words := fmt.Sprintf("Of %s selected, the next run leaves %s", count(v.Selected, "file"), humanize.Comma(left))
	if v.Waiting > 0 {
		words += pick(v.Waiting == left, " to wait", ", "+humanize.Comma(v.Waiting)+" of them to wait") + " for a marker"
	}
	return words + "."
}

// costHint speaks up when a listing takes several pages and most of it is thrown away.
func costHint(p engine.Preview) string {
	if p.Scanned <= onePage || p.Selected*2 > p.Scanned {
		return ""
	}
	waste := fmt.Sprintf("The listing read %s to select %s. ", count(p.Scanned, "name"), count(p.Selected, "file"))
	// The samples are the first in order, so they speak for the rest only if there is no rest.
	if folder := commonFolder(p.Matches); folder != "" && !p.Partial && p.Selected == int64(len(p.Matches)) && !allUnder(p.Misses, folder) {
		return waste + "They all lie in " + folder + ", so ticking that folder instead would be cheaper."
	}
	return waste + "A narrower path would be cheaper, and so would a glob that starts with folder names rather than **."
}

func commonFolder(files []engine.Sample) string {
	if len(files) == 0 {
		return ""
	}
	folder := files[0].Path
	for {
		folder = folder[:strings.LastIndexByte(folder, '/')+1]
		if allUnder(files, folder) {
			return folder
		}
		folder = folder[:len(folder)-1]
	}
}

func allUnder(files []engine.Sample, folder string) bool {
	for _, file := range files {
		if !strings.HasPrefix(file.Path, folder) {
			return false
		}
	}
	return true
}
