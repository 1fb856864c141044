package request

import (
	"strings"
	"testing"
)

func TestASelectorsKeyAndValueHaveAtMost63Characters(t *testing.T) {
	longest := strings.Repeat("é", 63)
	for label, valid := range map[string]bool{
		longest + "=" + longest: true,
		longest + "e=dev":       false,
		"env=e" + longest:       false,
	} {
		if _, err := parseSelector("demo", "", label); (err == nil) != valid {
			t.Errorf("%s gives the error %v, want valid = %t", label, err, valid)
		}
	}
}
