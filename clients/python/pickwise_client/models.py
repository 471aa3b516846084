from pickwise_client.connection import Connection


class ModelCalls(Connection):
    pass
