package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
)

// relay answers clients.mjs for ever. It prints its address.
func (b *bot) relay() {
	var listing sync.Mutex
	http.HandleFunc("/v1/conversations", func(w http.ResponseWriter, _ *http.Request) {
		listing.Lock()
		defer listing.Unlock()
		fmt.Fprintf(w, `{"id":"%s"}`, b.conversation(strconv.Itoa(len(b.conversations))).name)
	})
	http.HandleFunc("/v1/responses", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Conversation, Input string }
		must(0, json.NewDecoder(r.Body).Decode(&request))
		listing.Lock()
		c := b.conversation(request.Conversation)
		listing.Unlock()
		must(b.turn(c, request.Input, func(delta string) {
			fmt.Fprintf(w, "data: {\"delta\":%s}\n\n", must(json.Marshal(delta)))
			w.(http.Flusher).Flush()
		}))
		fmt.Fprint(w, "data: [DONE]\n\n")
	})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
