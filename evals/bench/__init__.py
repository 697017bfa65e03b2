"""Speed and memory, each beside its baseline in the same run. Model time is left out: the plans are saved ones."""
