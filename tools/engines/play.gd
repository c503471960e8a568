# Plays clips on characters in Godot, as a game does. players.py describes the request and answer.
extends SceneTree


func placed(node: Node) -> Transform3D:
	return placed(node.get_parent()) * node.transform if node is Node3D else Transform3D()


func joint(character: Node, name: String) -> Array:
	var at = null
	for skeleton in character.find_children("*", "Skeleton3D"):
		var bone: int = skeleton.find_bone(name.replace(":", "_").replace("/", "_"))
		if bone >= 0:
			var pose := Transform3D()
			while bone >= 0:
				pose = skeleton.get_bone_pose(bone) * pose
				bone = skeleton.get_bone_parent(bone)
			at = (placed(skeleton) * pose).origin
	return [null, null, null] if at == null else [at.x, at.y, at.z]


func play(item: Dictionary) -> Dictionary:
	var character: Node = load("res://" + item.character).instantiate()
	var source: Node = load("res://" + item.clip).instantiate()
	var theirs: AnimationPlayer = source.get_node("AnimationPlayer")
	var clip := theirs.get_animation(theirs.get_animation_list()[0])
	var library := AnimationLibrary.new()
	library.add_animation("clip", clip)
	var player := AnimationPlayer.new()
	player.add_animation_library("", library)
	character.add_child(player)
	root.add_child(character)
	var missed := []
	var start := INF
	for track in clip.get_track_count():
		var path := clip.track_get_path(track)
		var node := character.get_node_or_null(NodePath(path.get_concatenated_names()))
		if not node or (path.get_subname_count() and node.find_bone(path.get_subname(0)) < 0):
			missed.append(str(path))
		start = min(start, clip.track_get_key_time(track, 0))
	var joints := []
	for time in item.times:
		player.play("clip")
		player.seek(time, true)
		joints.append(item.bones.map(func(name): return joint(character, name)))
	character.free()
	source.free()
	return {"joints": joints, "skin": [], "start": start, "length": clip.length, "missed": missed}


func _process(_delta: float) -> bool:
	var items: Array = JSON.parse_string(FileAccess.get_file_as_string("res://request.json"))
	var answers := JSON.stringify(items.map(play), "", true, true)
	FileAccess.open("res://answer.json", FileAccess.WRITE).store_string(answers)
	return true
