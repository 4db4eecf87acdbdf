# The system's `url` is the API's address without /v1. The secret `token` is the API key.
title: Anthropic chat
description: A language model behind Anthropic's Messages API.
chat_format: anthropic
auth: {type: header, name: x-api-key, value: "{token}"}
headers: {anthropic-version: "2023-06-01"}
probe: list_models
actions:
  list_models:
    description: List the names of the models on offer.
    path: /v1/models?limit=1000
    select: body.data.map(model, model.id)
  chat:
    description: Get a model's next message. Further parameters of the API are passed on.
    method: POST
    path: /v1/messages
    read_only: true
    timeout: 10m
    max_result: 8MB
    extra_params: true
    params:
      model: {type: string, minLength: 1}
      messages: {type: array, minItems: 1, items: {type: object}}
      system: {type: [string, array]}
      tools: {type: array, items: {type: object}}
      tool_choice: {type: object}
      max_tokens: {type: integer, minimum: 1, default: 4096}
      stream: {const: false, description: The answer comes whole.}
    required: [model, messages]
    failed_when: type(body) != map || !has(body.content)
    usage: >-
      has(body.usage) && body.usage != null
      ? {"model": params.model,
         "input_tokens": has(body.usage.input_tokens) ? body.usage.input_tokens : null,
         "output_tokens": has(body.usage.output_tokens) ? body.usage.output_tokens : null}
      : {"model": params.model}
