package sandbox

import (
	"encoding/json"
	"unicode/utf8"

	api "souz-mcp/gen/souzserver"
)

// The usual rules of thumb stand in for a tokenizer.
const (
	charactersPerToken  = 4
	tokensPerMessage    = 3
	tokensPerAttachment = 85
)

func textTokens(text string) int64 {
	return divideUp(int64(utf8.RuneCountInString(text)), charactersPerToken)
}

func promptTokens(request *api.ChatRequest) int64 {
	total := objectTokens(valueOr(request.Tools, nil))
	for _, message := range request.Messages {
		// Get fails on a member that is absent or null, and its zero value counts as nothing.
		content, _ := message.Content.Get()
		calls, _ := message.ToolCalls.Get()
		total += tokensPerMessage + contentTokens(content) + objectTokens(calls)
	}
	return total
}

func contentTokens(content any) int64 {
	if text, ok := content.(string); ok {
		return textTokens(text)
	}
	var total int64
	parts, _ := content.([]any)
	for _, part := range parts {
		members, _ := part.(object)
		if text, ok := members["text"].(string); ok {
			total += textTokens(text)
		} else {
			total += tokensPerAttachment
		}
	}
	return total
}

func objectTokens(objects []object) int64 {
	var total int64
	for _, members := range objects {
		encoded, _ := json.Marshal(members) // It was decoded from JSON, so it encodes.
		total += textTokens(string(encoded))
	}
	return total
}
