"""Skills: folders of instructions in the SKILL.md format, loaded on demand."""
