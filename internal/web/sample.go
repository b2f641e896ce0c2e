package web

import (
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"example.com/sluice/internal/format"
	"example.com/sluice/internal/service"
)

const sampleRows = 6

// A sampleView shows how the start of a file would load.
type sampleView struct {
	service.Sample
	// tools, in the wizard, change the entry that the sample is of.
	tools templ.Component
}

func (a *app) showSample(r *request, w *wizard) (templ.Component, error) {
	at, ok := r.position("at", len(w.draft.TransferEntity))
	if !ok {
		return nil, service.ErrNotFound
	}
	sample, err := a.service.Sample(r.ctx, w.Share.ID, w.draft.TransferEntity[at], "", sampleRows)
	if err != nil {
		return nil, err
	}
	return samplePanel(sampleView{sample, sampleTools(w, at, a.kindsIn(r, w, at))}), nil
}

// ruler marks a strip's positions, as part of ····+···10····+···20.
func ruler(s format.Strip) string {
	first := s.Start / 10 * 10
	var marks strings.Builder
	for tens := first + 10; tens < s.End+10; tens += 10 {
		number := strconv.Itoa(tens)
		marks.WriteString(string([]rune("····+·····")[:10-len(number)]) + number)
	}
	if s.End == s.Start {
		return ""
	}
	return string([]rune(marks.String())[s.Start-first : s.End-first])
}
