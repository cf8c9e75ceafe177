package sandbox

import (
	"maps"
	"net/http"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"

	api "souz-mcp/gen/souzserver"
)

var errSettingsChanged = &refusal{http.StatusPreconditionFailed, "precondition_failed", "The settings have changed since they were read."}

// account holds the settings and applies patches to them, each wholly or not at all.
type account struct {
	routingSchema *openapi3.Schema
	mergesRouting bool

	mu      sync.Mutex
	current *settings
}

func newAccount(routingSchema *openapi3.Schema, mergesRouting bool) *account {
	return &account{routingSchema: routingSchema, mergesRouting: mergesRouting, current: defaultSettings}
}

func (a *account) read() *settings {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.current
}

func (a *account) update(patch api.SettingsPatch, ifMatch *string) (*settings, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ifMatch != nil && !a.current.matches(*ifMatch) {
		return nil, errSettingsChanged
	}
	if err := checkPreset(patch.Preset); err != nil {
		return nil, err
	}

	next := *a.current
	next.version++
	next.preset = valueOr(patch.Preset, next.preset)
	if patch.MaxPrice.IsNull() {
		next.maxPrice = nil
	} else if patch.MaxPrice.IsSpecified() {
		next.maxPrice = new(patch.MaxPrice.MustGet())
	}
	if patch.RoutingOptions != nil {
		if err := a.patchRouting(&next, *patch.RoutingOptions); err != nil {
			return nil, err
		}
	}
	a.current = &next
	return a.current, nil
}

func (a *account) patchRouting(next *settings, patch object) error {
	var base object // To replace is to merge into nothing, which drops the nulls too.
	if a.mergesRouting {
		base = next.routingOptions
	}
	document := mergePatch(base, patch)
	if err := checkValue("body.routing_options", a.routingSchema, document); err != nil {
		return err
	}

	next.routingOptions = document
	next.general = readOptions(document)
	next.byModel = map[string]api.RoutingOptions{}
	entries, _ := document["models"].(object)
	for id, entry := range entries {
		members, _ := entry.(object)
		next.byModel[id] = readOptions(members)
		if err := checkPreset(next.byModel[id].Preset); err != nil {
			return err
		}
	}
	return checkPreset(next.general.Preset)
}

// mergePatch follows RFC 7396 and leaves its arguments as they were.
func mergePatch(base, patch object) object {
	merged := object{}
	maps.Copy(merged, base)
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, name)
		case object:
			earlier, _ := merged[name].(object)
			merged[name] = mergePatch(earlier, value)
		default:
			merged[name] = value
		}
	}
	return merged
}

// readOptions picks the known members of validated options by their exact names: encoding/json
// would take an unknown member "Only" for "only".
func readOptions(members object) api.RoutingOptions {
	options := api.RoutingOptions{Only: readColours(members["only"]), Order: readColours(members["order"])}
	if preset, ok := members["preset"].(string); ok {
		options.Preset = &preset
	}
	return options
}

func readColours(value any) *[]string {
	items, ok := value.([]any)
	if !ok {
		return nil
	}
	colours := make([]string, len(items))
	for i, item := range items {
		colours[i], _ = item.(string)
	}
	return &colours
}
