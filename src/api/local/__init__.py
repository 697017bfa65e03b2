"""What the ways in from this machine share: the command line, MCP and `import analyst`. Their files are paths."""
