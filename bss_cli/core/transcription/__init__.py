"""From stems and their turns to who said what, around any recogniser that times its words."""
