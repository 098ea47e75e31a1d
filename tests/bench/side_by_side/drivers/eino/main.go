// Eino's OpenAI chat model, with both of a turn's commits appended to one plain file and synced: `eino URL DIR [relay]`.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/schema"
)

const (
	window        = 40 // messages after the system prompt, the new one included
	maxConcurrent = 64
)

type record struct {
	Conversation string          `json:"conversation"`
	Role         schema.RoleType `json:"role,omitempty"`
	Status       string          `json:"status,omitempty"`
	Text         string          `json:"text"`
}

type conversation struct {
	name   string
	recent []*schema.Message
	// Closed when the conversation's latest turn has ended.
	latest chan struct{}
}

type bot struct {
	model         *openai.ChatModel
	file          *os.File
	conversations map[string]*conversation
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func eachRecord(input io.Reader, visit func(record)) {
	for lines := bufio.NewScanner(input); lines.Scan(); {
		var r record
		if json.Unmarshal(lines.Bytes(), &r) == nil {
			visit(r)
		}
	}
}

func (b *bot) conversation(name string) *conversation {
	if b.conversations[name] == nil {
		b.conversations[name] = &conversation{name: name}
	}
	return b.conversations[name]
}

func (c *conversation) remember(role schema.RoleType, text string) {
	c.recent = append(c.recent, &schema.Message{Role: role, Content: text})
	c.recent = c.recent[max(0, len(c.recent)-window):]
}

func (b *bot) commit(c *conversation, role schema.RoleType, text string) error {
	c.remember(role, text)
	if err := json.NewEncoder(b.file).Encode(record{Conversation: c.name, Role: role, Text: text}); err != nil {
		return err
	}
	return syscall.Fdatasync(int(b.file.Fd()))
}

func (b *bot) turn(c *conversation, text string, show func(string)) (string, error) {
	if err := b.commit(c, schema.User, text); err != nil {
		return "", err
	}
	messages := append([]*schema.Message{schema.SystemMessage("You are a helpful assistant.")}, c.recent...)
	stream, err := b.model.Stream(context.Background(), messages)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	var reply strings.Builder
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return reply.String(), b.commit(c, schema.Assistant, reply.String())
		}
		if err != nil {
			return "", err
		}
		reply.WriteString(chunk.Content)
		if show != nil && chunk.Content != "" {
			show(chunk.Content)
		}
	}
}

func main() {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: maxConcurrent}}
	config := &openai.ChatModelConfig{BaseURL: os.Args[1], APIKey: "none", Model: "bench-model", HTTPClient: client}
	b := &bot{
		model:         must(openai.NewChatModel(context.Background(), config)),
		file:          must(os.OpenFile(filepath.Join(os.Args[2], "log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)),
		conversations: map[string]*conversation{},
	}
	eachRecord(b.file, func(r record) { b.conversation(r.Conversation).remember(r.Role, r.Text) })
	if len(os.Args) > 3 {
		b.relay()
	}

	var turns sync.WaitGroup
	slots := make(chan struct{}, maxConcurrent)
	eachRecord(os.Stdin, func(request record) {
		c := b.conversation(request.Conversation)
		previous, ended := c.latest, make(chan struct{})
		c.latest = ended
		turns.Go(func() {
			defer close(ended)
			if previous != nil {
				<-previous
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			reply, err := b.turn(c, request.Text, nil)
			outcome := record{Conversation: c.name, Status: "completed", Text: reply}
			if err != nil {
				outcome.Status, outcome.Text = "failed", err.Error()
			}
			must(0, json.NewEncoder(os.Stdout).Encode(outcome))
		})
	})
	turns.Wait()
}
