"""Draws each figure once, as plain shapes, which are then written as SVG or as PDF."""
