package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/resource"
)

// connect opens the installation that the flags, the environment and gcloud's configuration name.
func (s *session) connect(ctx context.Context) error {
	place, err := resource.ParseVM(s.Project, s.Zone, "any")
	if err != nil {
		return usageError{err}
	}
	getenv := func(name string) string { return strings.TrimSpace(s.process.Getenv(name)) }
	gcloud, err := readGcloud(s.process.Getenv)
	if err != nil {
		return err
	}
	home := cmp.Or(getenv("DISKPARK_PROJECT"), gcloud("core", "project"), place.Project)
	if home == "" {
		return fleet.Advise(advice.SetProject, "no project is set")
	}
	s.Project, s.Zone, s.DefaultZone = place.Project, place.Zone, gcloud("compute", "zone")
	s.User, s.Warn = cmp.Or(gcloud("core", "account"), getenv("USER"), getenv("USERNAME"), "the CLI"), s.Note
	s.Observer = s.newNarrator(nil)
	return s.Connect(ctx, func(name string) string {
		if name == "DISKPARK_PROJECT" {
			return home
		}
		return getenv(name)
	}, s.process.Parts)
}

// readGcloud returns the properties of gcloud's active configuration. It reads the files, since running gcloud takes a second.
func readGcloud(getenv func(string) string) (func(section, key string) string, error) {
	usual := filepath.Join(getenv("HOME"), ".config", "gcloud")
	if runtime.GOOS == "windows" {
		usual = filepath.Join(getenv("APPDATA"), "gcloud")
	}
	dir := cmp.Or(getenv("CLOUDSDK_CONFIG"), usual)
	active, _ := os.ReadFile(filepath.Join(dir, "active_config")) // Without it, gcloud uses "default".
	name := cmp.Or(getenv("CLOUDSDK_ACTIVE_CONFIG_NAME"), strings.TrimSpace(string(active)), "default")
	path := filepath.Join(dir, "configurations", "config_"+name)
	file, err := ini.LooseLoad(path)
	if err != nil {
		return nil, fmt.Errorf("could not read gcloud's configuration %s: %w", path, err)
	}
	return func(section, key string) string {
		return cmp.Or(getenv(strings.ToUpper("CLOUDSDK_"+section+"_"+key)), file.Section(section).Key(key).String())
	}, nil
}
