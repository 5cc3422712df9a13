"""The HTTP server: who may call it, and the app that joins the gateway and the dashboard."""
