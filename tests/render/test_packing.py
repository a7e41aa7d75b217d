from kernelmill.render.packs import CodeObject, Pack


def test_a_pack_stores_equal_code_once():
    code = [CodeObject(frame, 0, 0, 0, 0) for frame in (b"one", b"two", b"one")]
    pack = Pack(code)
    assert pack.content() == pack.header + b"onetwo"
    assert [pack.offset(one) - len(pack.header) for one in code] == [0, 3, 0]
