"""What set-up offers for each provider."""

from collections.abc import Mapping

from gateway.settings.models import Provider

OFFERED: Mapping[Provider, str] = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "gemini": "Google Gemini",
    "openrouter": "OpenRouter",
    "deepseek": "DeepSeek",
    "ollama": "Ollama",
    "openai-compatible": "Another server with OpenAI's API, such as llama.cpp or vLLM",
    "offline": "No model: canned replies, to try Pith out",
}

USUAL_MODELS: Mapping[Provider, str] = {
    "openai": "gpt-6.1-sol",
    "anthropic": "claude-sonnet-5-5",
    "gemini": "gemini-3.5-flash",
    "openrouter": "anthropic/claude-sonnet-5.5",
    "deepseek": "deepseek-flash",
}
"""The price table knows each, so that the spending caps hold from the first message."""
