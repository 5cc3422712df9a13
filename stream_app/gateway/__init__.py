"""Takes fixes over HTTP. One small module for each app says what it sends and how to set it up."""
