"""One support agent, in pydantic-ai, in LangGraph and in OpenAI Agents. Refunds need approval."""
