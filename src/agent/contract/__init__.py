"""The output contract: what shape of answer a request asks for, read from its own words."""
