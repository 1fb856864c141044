// Package console is the CLI's side of a terminal: tables, colour, questions
// and progress, all of which turn plain off a terminal and under NO_COLOR.
// Whatever text it is given, it sends a terminal no escape code but its own.
// It imports none of the product.
package console

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// Console writes results to Out, and everything else to Err.
type Console struct {
	In       io.Reader
	Out, Err io.Writer

	colour, animate bool
	// width is that of the terminal behind Out, or 0.
	width int
	// Unwritten is why part of the result did not reach Out, if it did not.
	Unwritten error
}

// New returns a Console that suits the streams and the environment.
func New(in io.Reader, out, errs io.Writer, getenv func(string) string) *Console {
	plain := getenv("NO_COLOR") != "" || getenv("TERM") == "dumb"
	c := &Console{In: in, Out: out, Err: errs, animate: !plain && isTerminal(errs)}
	c.colour = !plain && (isTerminal(out) || getenv("FORCE_COLOR") != "")
	if file, ok := out.(*os.File); ok {
		c.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return c
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Tone is what a colour says.
type Tone = text.Color

const (
	Plain  = text.Reset
	Good   = text.FgGreen
	Busy   = text.FgYellow
	Bad    = text.FgRed
	Cool   = text.FgCyan
	Faint  = text.Faint
	Strong = text.Bold
)

// Paint colours text that is bound for Say or Table.
func (c *Console) Paint(tone Tone, s string) string {
	if !c.colour || tone == Plain || s == "" {
		return s
	}
	return fmt.Sprintf("%s%dm%s%s%dm", ownEscape, tone, s, ownEscape, text.Reset)
}

// Say writes a line of the result.
func (c *Console) Say(format string, args ...any) {
	c.write(render(fmt.Sprintf(format, args...)) + "\n")
}

func (c *Console) write(rendered string) {
	if _, err := io.WriteString(c.Out, rendered); err != nil {
		c.Unwritten = err
	}
}

// Note writes a line that is not part of the result.
func (c *Console) Note(format string, args ...any) {
	fmt.Fprintln(c.Err, render(fmt.Sprintf(format, args...)))
}

// JSON writes the whole result.
func (c *Console) JSON(value any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	c.write(render(encoded.String()))
	return err
}

// The ways in which a question gets no yes.
var (
	ErrNobodyToAsk = errors.New("nothing was changed, because there is no terminal on which to ask you; to go ahead without confirmation, add --quiet")
	ErrDeclined    = errors.New("nothing was changed")
)

// Confirm returns nil only if a person answers yes.
func (c *Console) Confirm(ctx context.Context, question string) error {
	if !isTerminal(c.In) {
		return ErrNobodyToAsk
	}
	fmt.Fprintf(c.Err, "%s (y/N) ", render(question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.In).ReadString('\n') // No answer is no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		c.Note("")
	}
	return ErrDeclined
}
