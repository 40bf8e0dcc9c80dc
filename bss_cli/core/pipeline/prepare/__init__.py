"""Stages that take a recording and give a better one."""
