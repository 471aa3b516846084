from pickwise_client.connection import Connection


class ChangeCalls(Connection):
    pass
