from alsobought.memory.budget import Budget as Budget
