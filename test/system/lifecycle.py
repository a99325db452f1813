from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState


def wait_until_active(user, server):
    client = user.node.create_client(GetState, f"{server}/get_state")

    def is_active():
        answer = client.call_async(GetState.Request())
        user.pause(0.5)
        return answer.done() and answer.result().current_state.id == State.PRIMARY_STATE_ACTIVE

    user.until(is_active)
