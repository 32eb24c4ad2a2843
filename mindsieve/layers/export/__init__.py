"""Tokenises, shuffles, packs and writes the kept documents."""
