package sandbox

import (
	"encoding/json"
	"fmt"

	"github.com/oapi-codegen/nullable"

	api "souz-mcp/gen/souzserver"
)

// answer is what a model "says": text, or a call to a function.
type answer struct {
	function string // Empty for text.
	output   string // The text, or the function's arguments.
	cut      bool
}

func inventAnswer(m *model, request *api.ChatRequest) (answer, error) {
	function, err := functionToCall(request)
	if err != nil {
		return answer{}, err
	}
	if function == nil {
		return answer{output: fmt.Sprintf("This is an invented answer from the sandbox. %s was not called, and nothing was charged.", m.name)}, nil
	}
	name, _ := function["name"].(string)
	arguments, err := json.Marshal(inventValue(function["parameters"]))
	return answer{function: name, output: string(arguments)}, err
}

// functionToCall returns the definition of the function that tool_choice names, or else of the
// first one. It returns nil when the answer is to be text.
func functionToCall(request *api.ChatRequest) (object, error) {
	mode, named := "auto", ""
	if choice := request.ToolChoice; choice != nil {
		if word, err := choice.AsChatRequestToolChoice0(); err == nil {
			mode = word
		} else if members, err := choice.AsChatRequestToolChoice1(); err == nil {
			mode = "required"
			_, named = functionOf(members)
		}
	}
	userSpokeLast := request.Messages[len(request.Messages)-1].Role == "user"
	if wanted := mode == "required" || mode == "auto" && userSpokeLast; !wanted {
		return nil, nil
	}
	for _, tool := range valueOr(request.Tools, nil) {
		if function, name := functionOf(tool); name != "" && (named == "" || named == name) {
			return function, nil
		}
	}
	if named != "" {
		return nil, invalidRequest("body.tool_choice: the function is not among the tools.")
	}
	return nil, nil
}

func functionOf(tool object) (function object, name string) {
	function, _ = tool["function"].(object)
	name, _ = function["name"].(string)
	return function, name
}

// inventValue gives a plain value of a JSON Schema's type, with an object's required members.
func inventValue(schema any) any {
	keywords, _ := schema.(object)
	if allowed, _ := keywords["enum"].([]any); len(allowed) > 0 {
		return allowed[0]
	}
	switch keywords["type"] {
	case "string":
		return "example"
	case "integer", "number":
		return 1
	case "boolean":
		return true
	case "array":
		return []any{}
	}
	members := object{}
	properties, _ := keywords["properties"].(object)
	required, _ := keywords["required"].([]any)
	for _, item := range required {
		if name, ok := item.(string); ok && members[name] == nil {
			members[name] = inventValue(properties[name])
		}
	}
	return members
}

func (a answer) tokens() int64 { return textTokens(a.output) }

func (a answer) cutTo(limit int64) answer {
	if a.tokens() > limit {
		a.output, a.cut = string([]rune(a.output)[:limit*charactersPerToken]), true
	}
	return a
}

func (a answer) choice(completion int64, index int) api.Choice {
	choice := api.Choice{
		Index:        index,
		Message:      api.AnswerMessage{Role: "assistant", Content: nullable.NewNullableWithValue[any](a.output)},
		FinishReason: "stop",
	}
	if a.function != "" {
		choice.FinishReason = "tool_calls"
		choice.Message.Content.SetNull()
		choice.Message.ToolCalls = &[]api.ToolCall{{
			ID:       fmt.Sprintf("call_%d_%d", completion, index),
			Type:     "function",
			Function: &api.FunctionCall{Name: a.function, Arguments: a.output},
		}}
	}
	if a.cut {
		choice.FinishReason = "length"
	}
	return choice
}
