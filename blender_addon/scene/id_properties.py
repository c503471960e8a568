"""The names of the ID properties that Solocap stores in a .blend file."""

OURS = "solocap_armature"  # of armature data that Solocap made
FBX_SOURCE = "solocap_fbx"  # of an armature object: the axes, unit and top node of its file
BONE_MAP = "solocap_bone_map"  # of an armature object whose map the user corrected
RECORD = "solocap"  # of an action that holds a take
FACE = "face_"  # begins those of an armature object that drive its shape keys
