"""How similar questions are found."""

from pydantic_settings import BaseSettings


class AnalogueSettings(BaseSettings):
    # A model on the Hugging Face hub, a folder that holds one, or "none" to match words alone.
    embeddings: str = "Xenova/all-MiniLM-L6-v2"
