package engine

import (
	"cmp"

	"example.com/sluice/internal/invalid"
)

// A File is a transfer as it is written down: with references, and with the names
// and settings that only a service uses.
type File struct {
	Name      string `json:"name,omitempty" doc:"the transfer's name in a service (default: the file's name, without its extension)"`
	Share     string `json:"share,omitempty" doc:"the name of its share in a service (default: the transfer's name)"`
	Datastore struct {
		Name      string `json:"name,omitempty" doc:"the datastore's name in a service (default: the transfer's name)"`
		Login     `json:",inline"`
		Wildcards map[string]string `json:"wildcards,omitempty" doc:"filename wildcards, each under its alias"`
		Reading   `json:",inline"`
	} `json:"datastore" doc:"the source: a folder, a file, or a store's URL"`
	Destination      Login       `json:"destination" doc:"a folder, a database, parquet:FOLDER or iceberg:CATALOG"`
	TransferEntity   []Entity    `json:"transferEntity" doc:"the entries, one for each selection"`
	Schedule         Schedule    `json:"schedule,omitzero" doc:"when a service runs the transfer"`
	Expect           Expectation `json:"expect,omitzero" doc:"when files should arrive; a service raises an alert if none does"`
	NotifyOnDelivery bool        `json:"notifyOnDelivery,omitempty" doc:"have a service post run.delivered to its webhook after each run that changes the destination"`
	Paused           *bool       `json:"paused,omitempty" doc:"whether a service starts no runs (default: as it is now)"`
}

// An Expectation says how often each of a transfer's tables, or its folder,
// should receive a file.
type Expectation struct {
	Every string `json:"every,omitempty" doc:"the longest wait from one file to the next, such as 25h"`
	Cron  string `json:"cron,omitempty" doc:"deadlines as a cron expression; a file must arrive between each and the next"`
}

// Deadlines returns the expectation's times as a schedule.
func (e Expectation) Deadlines() Schedule { return Schedule{Every: e.Every, Cron: e.Cron} }

// ReadFile reads a transfer that is written as JSON or YAML, resolves its
// references, and validates it.
func ReadFile(name string) (Transfer, error) {
	_, t, err := ReadWritten(name)
	return t, err
}

// ReadWritten is [ReadFile], and also returns the file as it was written.
func ReadWritten(name string) (f File, t Transfer, err error) {
	f, err = readDocument(name, func(f File) (err error) {
		if t, err = f.resolve(); err != nil {
			return err
		}
		return t.Validate()
	})
	return f, t, err
}

func (f File) resolve() (Transfer, error) {
	t := Transfer{
		Datastore:      Datastore{Wildcards: f.Datastore.Wildcards, Reading: f.Datastore.Reading},
		TransferEntity: f.TransferEntity, Schedule: f.Schedule,
	}
	var errDatastore, errDestination error
	t.Datastore.URL, t.Datastore.Credentials, errDatastore = f.Datastore.resolve()
	t.Destination.URL, t.Destination.Credentials, errDestination = f.Destination.resolve()
	return t, cmp.Or(invalid.Under("datastore", errDatastore), invalid.Under("destination", errDestination))
}
