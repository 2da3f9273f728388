"""Finding resolved questions like a new one."""
