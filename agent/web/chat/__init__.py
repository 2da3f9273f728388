"""Forecasts over OpenAI's chat protocol, which Prophet Arena's onboarding form speaks."""

from agent.web.chat.routes import router

__all__ = ["router"]
