<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libequigrad-onnx.so.0'>
  <elf-function-symbols>
    <elf-symbol name='eg_onnx_apply' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_input_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_inspect' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_list_ops' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_list_weights' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_load_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_missing_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_model' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_note_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_op_count_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_optional_input_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_output_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_parameter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_read_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_run' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_session_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_session_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_session_plans' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='eg_onnx_summarize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='additions.pb-c.c' language='LANG_C11'>
    <var-decl name='additions__node__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='additions__function__descriptor' type-id='b379eebe' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='onnx.pb-c.c' language='LANG_C11'>
    <enum-decl name='ProtobufCLabel' naming-typedef-id='e8146b16' id='3551c83a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PROTOBUF_C_LABEL_REQUIRED' value='0'/>
      <enumerator name='PROTOBUF_C_LABEL_OPTIONAL' value='1'/>
      <enumerator name='PROTOBUF_C_LABEL_REPEATED' value='2'/>
      <enumerator name='PROTOBUF_C_LABEL_NONE' value='3'/>
    </enum-decl>
    <enum-decl name='ProtobufCType' naming-typedef-id='2d9bef40' id='61ee9684'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PROTOBUF_C_TYPE_INT32' value='0'/>
      <enumerator name='PROTOBUF_C_TYPE_SINT32' value='1'/>
      <enumerator name='PROTOBUF_C_TYPE_SFIXED32' value='2'/>
      <enumerator name='PROTOBUF_C_TYPE_INT64' value='3'/>
      <enumerator name='PROTOBUF_C_TYPE_SINT64' value='4'/>
      <enumerator name='PROTOBUF_C_TYPE_SFIXED64' value='5'/>
      <enumerator name='PROTOBUF_C_TYPE_UINT32' value='6'/>
      <enumerator name='PROTOBUF_C_TYPE_FIXED32' value='7'/>
      <enumerator name='PROTOBUF_C_TYPE_UINT64' value='8'/>
      <enumerator name='PROTOBUF_C_TYPE_FIXED64' value='9'/>
      <enumerator name='PROTOBUF_C_TYPE_FLOAT' value='10'/>
      <enumerator name='PROTOBUF_C_TYPE_DOUBLE' value='11'/>
      <enumerator name='PROTOBUF_C_TYPE_BOOL' value='12'/>
      <enumerator name='PROTOBUF_C_TYPE_ENUM' value='13'/>
      <enumerator name='PROTOBUF_C_TYPE_STRING' value='14'/>
      <enumerator name='PROTOBUF_C_TYPE_BYTES' value='15'/>
      <enumerator name='PROTOBUF_C_TYPE_MESSAGE' value='16'/>
    </enum-decl>
    <enum-decl name='ProtobufCWireType' naming-typedef-id='23930e65' id='25631b89'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PROTOBUF_C_WIRE_TYPE_VARINT' value='0'/>
      <enumerator name='PROTOBUF_C_WIRE_TYPE_64BIT' value='1'/>
      <enumerator name='PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED' value='2'/>
      <enumerator name='PROTOBUF_C_WIRE_TYPE_32BIT' value='5'/>
    </enum-decl>
    <class-decl name='ProtobufCEnumDescriptor' size-in-bits='960' is-struct='yes' visibility='default' id='b9270c73'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='magic' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='short_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='c_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='package_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='n_values' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='values' type-id='99619290' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='n_value_names' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='values_by_name' type-id='aec667cc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='n_value_ranges' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='value_ranges' type-id='9cb9e7e4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='reserved1' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='reserved2' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reserved3' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='reserved4' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ProtobufCEnumValue' size-in-bits='192' is-struct='yes' visibility='default' id='35682d8f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='c_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ProtobufCEnumValueIndex' size-in-bits='128' is-struct='yes' visibility='default' id='09027475'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='index' type-id='f0981eeb' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ProtobufCFieldDescriptor' size-in-bits='576' is-struct='yes' visibility='default' id='93bdfc84'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='id' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='label' type-id='e8146b16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='2d9bef40' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='quantifier_offset' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='offset' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='descriptor' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='default_value' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='reserved_flags' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved2' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='reserved3' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ProtobufCIntRange' size-in-bits='64' is-struct='yes' visibility='default' id='511dff5d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='start_value' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='orig_index' type-id='f0981eeb' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ProtobufCMessage' size-in-bits='192' is-struct='yes' visibility='default' id='b8962a46'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='descriptor' type-id='1cf292fc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='n_unknown_fields' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='unknown_fields' type-id='bd0cfdc6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ProtobufCMessageDescriptor' size-in-bits='960' is-struct='yes' visibility='default' id='8468b5cb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='magic' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='short_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='c_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='package_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='sizeof_message' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='n_fields' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='fields' type-id='b39308bd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='fields_sorted_by_name' type-id='5b2fd8e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='n_field_ranges' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='field_ranges' type-id='9cb9e7e4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='message_init' type-id='0f728079' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='reserved1' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reserved2' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='reserved3' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ProtobufCMessageUnknownField' size-in-bits='192' is-struct='yes' visibility='default' id='abf83f10'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='tag' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='wire_type' type-id='23930e65' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='len' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='data' type-id='ae3e8ca6' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='ProtobufCEnumDescriptor' type-id='b9270c73' id='a349bda0'/>
    <typedef-decl name='ProtobufCEnumValue' type-id='35682d8f' id='5069beaa'/>
    <typedef-decl name='ProtobufCEnumValueIndex' type-id='09027475' id='eab34ebe'/>
    <typedef-decl name='ProtobufCFieldDescriptor' type-id='93bdfc84' id='2c254e15'/>
    <typedef-decl name='ProtobufCIntRange' type-id='511dff5d' id='09f0fa36'/>
    <typedef-decl name='ProtobufCLabel' type-id='3551c83a' id='e8146b16'/>
    <typedef-decl name='ProtobufCMessage' type-id='b8962a46' id='8b502d5f'/>
    <typedef-decl name='ProtobufCMessageDescriptor' type-id='8468b5cb' id='2b19750e'/>
    <typedef-decl name='ProtobufCMessageInit' type-id='f4c67f79' id='0f728079'/>
    <typedef-decl name='ProtobufCMessageUnknownField' type-id='abf83f10' id='01b87a59'/>
    <typedef-decl name='ProtobufCType' type-id='61ee9684' id='2d9bef40'/>
    <typedef-decl name='ProtobufCWireType' type-id='25631b89' id='23930e65'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <pointer-type-def type-id='8b502d5f' size-in-bits='64' id='764d60ac'/>
    <pointer-type-def type-id='01b87a59' size-in-bits='64' id='bd0cfdc6'/>
    <qualified-type-def type-id='a349bda0' const='yes' id='ee3e0250'/>
    <qualified-type-def type-id='5069beaa' const='yes' id='e8c1fd1a'/>
    <pointer-type-def type-id='e8c1fd1a' size-in-bits='64' id='99619290'/>
    <qualified-type-def type-id='eab34ebe' const='yes' id='020308ae'/>
    <pointer-type-def type-id='020308ae' size-in-bits='64' id='aec667cc'/>
    <qualified-type-def type-id='2c254e15' const='yes' id='3c847e45'/>
    <pointer-type-def type-id='3c847e45' size-in-bits='64' id='b39308bd'/>
    <qualified-type-def type-id='09f0fa36' const='yes' id='c917f726'/>
    <pointer-type-def type-id='c917f726' size-in-bits='64' id='9cb9e7e4'/>
    <qualified-type-def type-id='2b19750e' const='yes' id='b379eebe'/>
    <pointer-type-def type-id='b379eebe' size-in-bits='64' id='1cf292fc'/>
    <qualified-type-def type-id='f0981eeb' const='yes' id='20f5f452'/>
    <pointer-type-def type-id='20f5f452' size-in-bits='64' id='5b2fd8e8'/>
    <pointer-type-def type-id='b96825af' size-in-bits='64' id='ae3e8ca6'/>
    <pointer-type-def type-id='cc0ac37d' size-in-bits='64' id='f4c67f79'/>
    <var-decl name='onnx__version__descriptor' type-id='ee3e0250' visibility='default'/>
    <var-decl name='onnx__operator_status__descriptor' type-id='ee3e0250' visibility='default'/>
    <var-decl name='onnx__attribute_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__attribute_proto__attribute_type__descriptor' type-id='ee3e0250' visibility='default'/>
    <var-decl name='onnx__value_info_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__node_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__training_info_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__model_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__string_string_entry_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__tensor_annotation__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__graph_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__tensor_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__tensor_proto__segment__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__tensor_proto__data_type__descriptor' type-id='ee3e0250' visibility='default'/>
    <var-decl name='onnx__tensor_proto__data_location__descriptor' type-id='ee3e0250' visibility='default'/>
    <var-decl name='onnx__sparse_tensor_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__tensor_shape_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__tensor_shape_proto__dimension__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__type_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__type_proto__tensor__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__type_proto__sequence__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__type_proto__map__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__type_proto__optional__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__type_proto__sparse_tensor__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__operator_set_id_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <var-decl name='onnx__function_proto__descriptor' type-id='b379eebe' visibility='default'/>
    <function-type size-in-bits='64' id='cc0ac37d'>
      <parameter type-id='764d60ac'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='apply.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <enum-decl name='eg_status' id='37bb2f5f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_OK' value='0'/>
      <enumerator name='EG_INVALID_ARGUMENT' value='1'/>
      <enumerator name='EG_STALE' value='2'/>
      <enumerator name='EG_OUT_OF_MEMORY' value='3'/>
      <enumerator name='EG_UNAVAILABLE' value='4'/>
      <enumerator name='EG_DEVICE_FAILED' value='5'/>
      <enumerator name='EG_CHECK_FAILED' value='6'/>
      <enumerator name='EG_NOT_FINITE' value='7'/>
      <enumerator name='EG_FILE_FAILED' value='8'/>
      <enumerator name='EG_BAD_FILE' value='9'/>
      <enumerator name='EG_MPI_FAILED' value='10'/>
      <enumerator name='EG_INTERRUPTED' value='11'/>
    </enum-decl>
    <class-decl name='eg_expr' size-in-bits='128' is-struct='yes' visibility='default' id='31727881'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node_' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='stamp_' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_onnx_expr' size-in-bits='192' is-struct='yes' visibility='default' id='edf9f51d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='expr' type-id='36d390e2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_onnx_options' size-in-bits='256' is-struct='yes' visibility='default' id='202d9e64'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='random' type-id='c74cc749' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='visit' type-id='5d9b4aee' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_onnx_step' size-in-bits='384' is-struct='yes' visibility='default' id='b5fab408'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='node' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='op' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='output' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='expr' type-id='36d390e2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_random' size-in-bits='192' is-struct='yes' visibility='default' id='e127a3d1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stream' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='counter' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='eg_expr' type-id='31727881' id='36d390e2'/>
    <typedef-decl name='eg_onnx_expr' type-id='edf9f51d' id='a247a6cc'/>
    <typedef-decl name='eg_onnx_options' type-id='202d9e64' id='0e2997fb'/>
    <typedef-decl name='eg_onnx_step' type-id='b5fab408' id='3b5cbd8d'/>
    <typedef-decl name='eg_random' type-id='e127a3d1' id='82044b3e'/>
    <typedef-decl name='eg_status' type-id='37bb2f5f' id='4d549603'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='a247a6cc' const='yes' id='d300729c'/>
    <pointer-type-def type-id='d300729c' size-in-bits='64' id='dfb49482'/>
    <qualified-type-def type-id='0e2997fb' const='yes' id='2f95066b'/>
    <pointer-type-def type-id='2f95066b' size-in-bits='64' id='2898d853'/>
    <qualified-type-def type-id='3b5cbd8d' const='yes' id='eb97f85d'/>
    <pointer-type-def type-id='eb97f85d' size-in-bits='64' id='573c2355'/>
    <pointer-type-def type-id='a247a6cc' size-in-bits='64' id='88417b5d'/>
    <pointer-type-def type-id='82044b3e' size-in-bits='64' id='c74cc749'/>
    <pointer-type-def type-id='1e7b3514' size-in-bits='64' id='5d9b4aee'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='eg_onnx_apply' mangled-name='eg_onnx_apply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_apply'>
      <parameter type-id='dfb49482'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='88417b5d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2898d853'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-type size-in-bits='64' id='1e7b3514'>
      <parameter type-id='573c2355'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='describe.c' language='LANG_C11'>
    <enum-decl name='eg_type' id='523807fd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='EG_NO_TYPE' value='0'/>
      <enumerator name='EG_FLOAT32' value='1'/>
      <enumerator name='EG_FLOAT64' value='2'/>
      <enumerator name='EG_INT32' value='3'/>
      <enumerator name='EG_BFLOAT16' value='4'/>
      <enumerator name='EG_FLOAT16' value='5'/>
      <enumerator name='EG_Q8' value='6'/>
      <enumerator name='EG_Q4' value='7'/>
      <enumerator name='EG_BOOL' value='8'/>
      <enumerator name='EG_INT8' value='9'/>
      <enumerator name='EG_UINT8' value='10'/>
      <enumerator name='EG_INT16' value='11'/>
      <enumerator name='EG_UINT16' value='12'/>
      <enumerator name='EG_UINT32' value='13'/>
      <enumerator name='EG_INT64' value='14'/>
      <enumerator name='EG_UINT64' value='15'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='eg_file_note' size-in-bits='128' is-struct='yes' visibility='default' id='81323df5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_onnx_op_count' size-in-bits='128' is-struct='yes' visibility='default' id='1e922055'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='op' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='nodes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_onnx_port' size-in-bits='384' is-struct='yes' visibility='default' id='c2d4d425'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='c2d2f909' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='sizes' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='size_names' type-id='13956559' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_onnx_summary' size-in-bits='960' is-struct='yes' visibility='default' id='c36ddb96'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='producer' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='producer_version' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='ir_version' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='opset' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='inputs' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='outputs' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='nodes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='initializer_elements' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='initializer_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='domain' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='description' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='graph_description' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='version' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='optional_inputs' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='eg_file_note' type-id='81323df5' id='eb338804'/>
    <typedef-decl name='eg_onnx_op_count' type-id='1e922055' id='ede99d4c'/>
    <typedef-decl name='eg_onnx_port' type-id='c2d4d425' id='5c045208'/>
    <typedef-decl name='eg_onnx_summary' type-id='c36ddb96' id='0aee3459'/>
    <typedef-decl name='eg_type' type-id='523807fd' id='c2d2f909'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='eb338804' const='yes' id='e4306cb4'/>
    <pointer-type-def type-id='e4306cb4' size-in-bits='64' id='d63afcba'/>
    <qualified-type-def type-id='ede99d4c' const='yes' id='048d9b7c'/>
    <pointer-type-def type-id='048d9b7c' size-in-bits='64' id='80eb8862'/>
    <qualified-type-def type-id='5c045208' const='yes' id='71943f58'/>
    <pointer-type-def type-id='71943f58' size-in-bits='64' id='3e5fe076'/>
    <qualified-type-def type-id='0aee3459' const='yes' id='6c1dc469'/>
    <pointer-type-def type-id='6c1dc469' size-in-bits='64' id='75dbf579'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <function-decl name='eg_onnx_summarize' mangled-name='eg_onnx_summarize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_summarize'>
      <return type-id='75dbf579'/>
    </function-decl>
    <function-decl name='eg_onnx_input_at' mangled-name='eg_onnx_input_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_input_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='3e5fe076'/>
    </function-decl>
    <function-decl name='eg_onnx_optional_input_at' mangled-name='eg_onnx_optional_input_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_optional_input_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='3e5fe076'/>
    </function-decl>
    <function-decl name='eg_onnx_output_at' mangled-name='eg_onnx_output_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_output_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='3e5fe076'/>
    </function-decl>
    <function-decl name='eg_onnx_note_at' mangled-name='eg_onnx_note_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_note_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='d63afcba'/>
    </function-decl>
    <function-decl name='eg_onnx_op_count_at' mangled-name='eg_onnx_op_count_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_op_count_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='80eb8862'/>
    </function-decl>
    <function-decl name='eg_onnx_missing_at' mangled-name='eg_onnx_missing_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_missing_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <function-decl name='eg_onnx_load' mangled-name='eg_onnx_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_load'>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_onnx_load_bytes' mangled-name='eg_onnx_load_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_load_bytes'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_onnx_inspect' mangled-name='eg_onnx_inspect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_inspect'>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='model.c' language='LANG_C11'>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <function-decl name='eg_onnx_free' mangled-name='eg_onnx_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_onnx_list_weights' mangled-name='eg_onnx_list_weights' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_list_weights'>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_onnx_model' mangled-name='eg_onnx_model' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_model'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='save.c' language='LANG_C11'>
    <function-decl name='eg_onnx_save' mangled-name='eg_onnx_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_save'>
      <parameter type-id='80f4b756'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='session.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <class-decl name='eg_onnx_session_options' size-in-bits='320' is-struct='yes' visibility='default' id='d84dbf17'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plans' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='is_interrupted' type-id='0bec2760' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='eg_onnx_tensor' size-in-bits='128' is-struct='yes' visibility='default' id='83604323'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_onnx_session_options' type-id='d84dbf17' id='c29810ac'/>
    <typedef-decl name='eg_onnx_tensor' type-id='83604323' id='9d48ac66'/>
    <pointer-type-def type-id='9b3b543e' size-in-bits='64' id='0bec2760'/>
    <qualified-type-def type-id='c29810ac' const='yes' id='d5413f5c'/>
    <pointer-type-def type-id='d5413f5c' size-in-bits='64' id='2bb6e6c2'/>
    <qualified-type-def type-id='9d48ac66' const='yes' id='67d50476'/>
    <pointer-type-def type-id='67d50476' size-in-bits='64' id='d055dcd4'/>
    <pointer-type-def type-id='9d48ac66' size-in-bits='64' id='ea4effe3'/>
    <function-decl name='eg_onnx_session_new' mangled-name='eg_onnx_session_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_session_new'>
      <parameter type-id='2bb6e6c2'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-decl name='eg_onnx_session_free' mangled-name='eg_onnx_session_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_session_free'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='eg_onnx_session_plans' mangled-name='eg_onnx_session_plans' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_session_plans'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='eg_onnx_run' mangled-name='eg_onnx_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_run'>
      <parameter type-id='d055dcd4'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='ea4effe3'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4d549603'/>
    </function-decl>
    <function-type size-in-bits='64' id='9b3b543e'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='table.c' language='LANG_C11'>
    <class-decl name='eg_onnx_op' size-in-bits='192' is-struct='yes' visibility='default' id='6b9dcf5d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='first_opset' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='last_opset' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='attributes' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='eg_onnx_op' type-id='6b9dcf5d' id='56210720'/>
    <qualified-type-def type-id='56210720' const='yes' id='dc43d370'/>
    <pointer-type-def type-id='dc43d370' size-in-bits='64' id='18c5b6ae'/>
    <pointer-type-def type-id='8a1d9857' size-in-bits='64' id='21327dd3'/>
    <function-decl name='eg_onnx_list_ops' mangled-name='eg_onnx_list_ops' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_list_ops'>
      <parameter type-id='21327dd3'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='8a1d9857'>
      <parameter type-id='18c5b6ae'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='tensor_data.c' language='LANG_C11'>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <pointer-type-def type-id='26a90f95' size-in-bits='64' id='9b23c9ad'/>
    <function-decl name='eg_onnx_read_tensor' mangled-name='eg_onnx_read_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_read_tensor'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9b23c9ad'/>
      <return type-id='4d549603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='weights.c' language='LANG_C11'>
    <function-decl name='eg_onnx_parameter' mangled-name='eg_onnx_parameter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='eg_onnx_parameter'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
