"""Stacked graphical learning (Kou and Cohen, SDM 2007), and what it is compared with."""
