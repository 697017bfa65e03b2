"""The ways in: HTTP, the command line, MCP and the web page."""
