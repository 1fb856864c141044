package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTheSandboxPagesScheduleStopsAndStartsAVM(t *testing.T) {
	page, err := os.ReadFile("../../docs/sandbox.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Try a schedule\n")
	section, _, _ = strings.Cut(section, "\n## ")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1)
	setting := regexp.MustCompile(`export (\w+)='(.*)'`).FindStringSubmatch(section)
	if len(blocks) != 3 || setting == nil {
		t.Fatalf("want a setting, and the commands for the sandbox, the stop and the start, in:\n%s", section)
	}
	// Nothing is parked just before a scheduled start, so the start is put half a day from now.
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	sh := sandboxShell(t, setting[1]+"="+strings.Replace(setting[2], `"30 7 `, fmt.Sprintf(`"30 %d `, (time.Now().In(berlin).Hour()+12)%24), 1))
	shows := func(command, pattern string) {
		t.Helper()
		until(t, func() string {
			if output := sh(command); !regexp.MustCompile(pattern).MatchString(output) {
				return command + " does not show " + pattern + ":\n" + output
			}
			return ""
		})
	}

	sh(strings.TrimPrefix(blocks[1][1], ". /tmp/cloud/env\n"))
	shows("diskpark status", `dev-1 .*\bparked\b`)
	shows("diskpark schedules", `office-hours .* 19:00 CES?T +dev-1`)
	sh(blocks[2][1])
	shows("diskpark status", `dev-1 .*\brunning\b`)
	shows("diskpark history dev-1", `(?s)office-hours.*office-hours`)
	shows("diskpark doctor", `ok +topics`)
}
