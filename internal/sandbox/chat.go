package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	api "souz-mcp/gen/souzserver"
)

const maxAnswers = 128

var (
	errStreaming    = &refusal{http.StatusBadRequest, "stream_not_supported", "The sandbox does not stream."}
	errNotChatModel = &refusal{http.StatusBadRequest, "not_a_chat_model", "This model does not chat."}
)

func (s *server) CreateChatCompletion(ctx context.Context, request api.CreateChatCompletionRequestObject) (api.CreateChatCompletionResponseObject, error) {
	body := request.Body
	m, err := s.catalog.find(body.Model)
	if err != nil {
		return nil, err
	}
	answers := valueOr(body.N, 1)
	switch {
	case m.modality != chat:
		return nil, errNotChatModel
	case valueOr(body.Stream, false):
		return nil, errStreaming
	case answers > maxAnswers:
		return nil, invalidRequest("body.n: number must be at most %d.", maxAnswers)
	}

	reply, err := inventAnswer(m, body)
	if err != nil {
		return nil, err
	}
	inputTokens := promptTokens(body)
	outputLimit := valueOr(cmp.Or(body.MaxCompletionTokens, body.MaxTokens), reply.tokens())

	// A router chooses before the answer exists, so it judges the most that the request allows.
	planned, err := s.route(ctx, m, body.RoutingOptions, tokenDemand(inputTokens, outputLimit, answers))
	if err != nil {
		return nil, err
	}
	if len(planned.attempts) == 0 {
		return nil, noChannel(planned.excluded)
	}
	served := planned.attempts[0]

	reply = reply.cutTo(outputLimit)
	number := s.completions.Add(1)
	choices := make([]api.Choice, answers)
	for i := range choices {
		choices[i] = reply.choice(number, i)
	}
	outputTokens := reply.tokens() * answers
	return api.CreateChatCompletion200JSONResponse{
		ID:      fmt.Sprintf("chatcmpl_%d", number),
		Object:  new("chat.completion"),
		Created: new(time.Now().Unix()),
		Model:   m.id,
		Choices: choices,
		Usage: api.Usage{
			PromptTokens:     inputTokens,
			CompletionTokens: outputTokens,
			TotalTokens:      inputTokens + outputTokens,
			Cost:             served.price(tokenDemand(inputTokens, reply.tokens(), answers)),
		},
		Channel:  served.colour,
		Currency: currency,
	}, nil
}

func noChannel(excluded []api.Exclusion) *refusal {
	reasons := make([]string, len(excluded))
	for i, exclusion := range excluded {
		reasons[i] = fmt.Sprintf("%s (%s)", exclusion.Channel, exclusion.Reason)
	}
	message := fmt.Sprintf("No channel can serve this request: %s.", strings.Join(reasons, ", "))
	return &refusal{http.StatusUnprocessableEntity, "no_channel_available", message}
}
