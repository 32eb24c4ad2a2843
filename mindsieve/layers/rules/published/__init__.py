"""The Gopher, C4 and FineWeb rules, for people who come from datatrove. Start with `limits`, then read `measures`."""
