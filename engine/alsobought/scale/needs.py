from alsobought.memory.needs import *  # noqa: F403
