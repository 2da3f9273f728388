from pydantic_settings import BaseSettings


class ExportSettings(BaseSettings):
    pass
