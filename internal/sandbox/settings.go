package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	api "souz-mcp/gen/souzserver"
)

// settings is one version of the account's settings. A change makes a new one.
type settings struct {
	version  int64
	preset   string
	maxPrice *int64
	// routingOptions is the document as it was sent, with its unknown members and exact numbers.
	routingOptions object
	// general and byModel are the parts of it that routing understands.
	general api.RoutingOptions
	byModel map[string]api.RoutingOptions
}

// defaultSettings are a new account's, and those of a caller with no key.
var defaultSettings = &settings{version: 1, preset: defaultPreset, routingOptions: object{}}

func (s *settings) etag() string { return fmt.Sprintf(`"v%d"`, s.version) }

func (s *settings) matches(ifMatch string) bool {
	for tag := range strings.SplitSeq(ifMatch, ",") {
		if tag = strings.TrimSpace(tag); tag == "*" || tag == s.etag() {
			return true
		}
	}
	return false
}

func (s *server) GetSettings(context.Context, api.GetSettingsRequestObject) (api.GetSettingsResponseObject, error) {
	return settingsReply{s.account.read()}, nil
}

func (s *server) UpdateSettings(_ context.Context, request api.UpdateSettingsRequestObject) (api.UpdateSettingsResponseObject, error) {
	updated, err := s.account.update(*request.Body, request.Params.IfMatch)
	if err != nil {
		return nil, err
	}
	return settingsReply{updated}, nil
}

// settingsReply stands in for the generated reply, whose types would drop unknown members.
type settingsReply struct{ *settings }

func (r settingsReply) VisitGetSettingsResponse(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", r.etag())
	return json.NewEncoder(w).Encode(object{
		"preset":          r.preset,
		"max_price":       r.maxPrice,
		"routing_options": r.routingOptions,
		"currency":        currency,
	})
}

func (r settingsReply) VisitUpdateSettingsResponse(w http.ResponseWriter) error {
	return r.VisitGetSettingsResponse(w)
}
