package sandbox

import (
	"cmp"
	"context"
	"slices"

	api "souz-mcp/gen/souzserver"
)

// policy is the choice of channels in force for one request.
type policy struct {
	only, order []string
	preset      string
	maxPrice    *int64
}

// policy takes each option from the first place that has it: the request, the model's entry in the
// settings, the account's options.
func (s *settings) policy(modelID string, asked api.RoutingOptions) policy {
	pinned := s.byModel[modelID]
	return policy{
		only:     valueOr(cmp.Or(asked.Only, pinned.Only, s.general.Only), nil),
		order:    valueOr(cmp.Or(asked.Order, pinned.Order, s.general.Order), nil),
		preset:   valueOr(cmp.Or(asked.Preset, pinned.Preset, s.general.Preset), s.preset),
		maxPrice: s.maxPrice,
	}
}

// exclusionReason is empty for a channel that may serve the request.
func (p policy) exclusionReason(c channel, request demand) string {
	switch {
	case c.unavailable:
		return "unavailable"
	case p.only != nil && !slices.Contains(p.only, c.colour):
		return "not_in_only"
	case !c.fits(request):
		return "over_limit"
	case p.maxPrice != nil && c.price(request) > *p.maxPrice:
		return "over_price_ceiling"
	}
	return ""
}

// compare puts the colours of order first, and leaves the rest to the preset.
func (p policy) compare(a, b channel) int {
	position := func(c channel) int {
		if i := slices.Index(p.order, c.colour); i >= 0 {
			return i
		}
		return len(p.order)
	}
	return cmp.Or(cmp.Compare(position(a), position(b)), presets[p.preset](a, b))
}

type plan struct {
	attempts []channel
	excluded []api.Exclusion
}

// route decides for previews and chats alike, so that the two cannot disagree.
func (s *server) route(ctx context.Context, m *model, options *api.RoutingOptions, request demand) (plan, error) {
	asked := valueOr(options, api.RoutingOptions{})
	if err := checkPreset(asked.Preset); err != nil {
		return plan{}, err
	}
	inForce := defaultSettings
	if hasKey(ctx) {
		inForce = s.account.read()
	}
	choice := inForce.policy(m.id, asked)

	planned := plan{excluded: []api.Exclusion{}}
	for _, c := range m.channels() {
		if reason := choice.exclusionReason(c, request); reason != "" {
			planned.excluded = append(planned.excluded, api.Exclusion{Channel: c.colour, Reason: reason})
		} else {
			planned.attempts = append(planned.attempts, c)
		}
	}
	slices.SortStableFunc(planned.attempts, choice.compare)
	return planned, nil
}

func (s *server) PreviewRouting(ctx context.Context, request api.PreviewRoutingRequestObject) (api.PreviewRoutingResponseObject, error) {
	m, err := s.catalog.find(request.ID)
	if err != nil {
		return nil, err
	}
	size, err := m.modality.measure(*request.Body)
	if err != nil {
		return nil, err
	}
	planned, err := s.route(ctx, m, request.Body.RoutingOptions, size)
	if err != nil {
		return nil, err
	}
	attempts := make([]api.PlannedAttempt, len(planned.attempts))
	for i, c := range planned.attempts {
		attempts[i] = api.PlannedAttempt{Channel: c.colour, Price: c.price(size)}
	}
	return api.PreviewRouting200JSONResponse{Model: m.id, Attempts: attempts, Excluded: planned.excluded, Currency: currency}, nil
}
