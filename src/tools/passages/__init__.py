"""Documents as passages: search, the quotation check, and an extractive reader that needs no language model."""
