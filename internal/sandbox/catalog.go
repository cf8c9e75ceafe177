package sandbox

import (
	"context"
	"net/http"
	"slices"

	api "souz-mcp/gen/souzserver"
)

var errModelNotFound = &refusal{http.StatusNotFound, "model_not_found", "No such model."}

// catalog never changes once it is built.
type catalog struct {
	rows []api.Model
	byID map[string]*model
}

func newCatalog(size int) *catalog {
	models := slices.Clone(builtInModels)
	for len(models) < size {
		models = append(models, paddedModel(len(models)+1))
	}
	built := &catalog{byID: make(map[string]*model, len(models))}
	for _, m := range models {
		built.rows = append(built.rows, m.row())
		built.byID[m.id] = m
	}
	return built
}

func (c *catalog) find(id string) (*model, error) {
	if m, ok := c.byID[id]; ok {
		return m, nil
	}
	return nil, errModelNotFound
}

func (s *server) ListModels(_ context.Context, request api.ListModelsRequestObject) (api.ListModelsResponseObject, error) {
	rows := s.catalog.rows
	if wanted := request.Params.Modality; wanted != nil {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row api.Model) bool { return row.Modality != *wanted })
	}
	return api.ListModels200JSONResponse{Data: rows, HasMore: new(false), Currency: currency}, nil
}

func (s *server) GetModel(_ context.Context, request api.GetModelRequestObject) (api.GetModelResponseObject, error) {
	m, err := s.catalog.find(request.ID)
	if err != nil {
		return nil, err
	}
	return api.GetModel200JSONResponse(m.card()), nil
}

func (s *server) ListChannels(_ context.Context, request api.ListChannelsRequestObject) (api.ListChannelsResponseObject, error) {
	m, err := s.catalog.find(request.ID)
	if err != nil {
		return nil, err
	}
	list := api.ListChannels200JSONResponse{Model: m.id, Currency: currency}
	for _, c := range m.channels() {
		list.Data = append(list.Data, c.describe())
	}
	return list, nil
}
