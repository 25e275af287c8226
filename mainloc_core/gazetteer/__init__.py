"""The places that can be answers, and the names that point to them."""
