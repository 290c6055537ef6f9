"""From the tags that `tag` wrote to right ones: what to look at first, and who is asked."""
