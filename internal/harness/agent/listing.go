package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/furrow/furrow/configs"
)

// A listing is a server's entry for a model. OpenAI's own has no window, so each server has
// added one in its own place.
type listing struct {
	ID            string `json:"id"`
	MaxModelLen   int64  `json:"max_model_len"`  // vLLM
	ContextLength int64  `json:"context_length"` // OpenRouter
	Meta          struct {
		Context int64 `json:"n_ctx"` // llama.cpp
	} `json:"meta"`
}

func (l listing) window() int64 {
	if size := cmp.Or(l.MaxModelLen, l.ContextLength, l.Meta.Context); size > 0 {
		return max(size, configs.MinWindow)
	}
	return 0
}

// lookUp returns the entry for o.Model, or the server's only one. A server that will not say is
// no fault here; if it is down, the first model call finds that out.
func lookUp(ctx context.Context, o Options) listing {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	response, err := o.send(ctx, http.MethodGet, "/models", nil)
	if err != nil {
		return listing{}
	}
	defer response.Body.Close()
	var list struct{ Data []listing }
	_ = json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&list)
	for _, l := range list.Data {
		if l.ID == o.Model || len(list.Data) == 1 {
			return l
		}
	}
	return listing{}
}
