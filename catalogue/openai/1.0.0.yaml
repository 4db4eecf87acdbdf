# The system's `url` is the API's base, which usually ends in /v1.
# The secret `token` is the API key. For a local server that asks for none, deposit any long word.
title: OpenAI-compatible chat
description: A language model behind any OpenAI-compatible chat completions API, hosted or local.
chat_format: openai
auth: {type: header, name: Authorization, value: "Bearer {token}"}
probe: list_models
actions:
  list_models:
    description: List the names of the models on offer.
    path: /models
    select: body.data.map(model, model.id)
  chat:
    description: Get a model's next message. Further parameters of the API are passed on.
    method: POST
    path: /chat/completions
    read_only: true
    timeout: 10m
    max_result: 8MB
    extra_params: true
    params:
      model: {type: string, minLength: 1}
      messages: {type: array, minItems: 1, items: {type: object}}
      tools: {type: array, items: {type: object}}
      tool_choice: {type: [string, object]}
      max_completion_tokens: {type: integer, minimum: 1}
      max_tokens: {type: integer, minimum: 1, description: The older name of max_completion_tokens.}
      temperature: {type: number, minimum: 0, maximum: 2}
      stream: {const: false, description: The answer comes whole.}
    required: [model, messages]
    # Some routers report a provider's fault with a 200.
    failed_when: type(body) != map || !has(body.choices) || body.choices == null
    usage: >-
      has(body.usage) && body.usage != null
      ? {"model": params.model,
         "input_tokens": has(body.usage.prompt_tokens) ? body.usage.prompt_tokens : null,
         "output_tokens": has(body.usage.completion_tokens) ? body.usage.completion_tokens : null}
      : {"model": params.model}
